site_name: milift_fast
strict: true
use_directory_urls: false

theme:
  name: readthedocs
  highlightjs: false

extra_css: [tables.css]

nav:
  - index.md
  - Guides:
      - cli.md
      - estimator.md
      - metrics.md
      - decisions.md
      - loss.md
      - scale.md
      - gpu.md
      - datasets.md
      - migrating.md
      - troubleshooting.md
  - Measurements:
      - results.md
      - reproduction.md
      - performance.md
  - Reference:
      - api.md
      - architecture.md

validation:
  omitted_files: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
              warnings: false
            filters: ["!^_"]
            inherited_members:
              [fit, objective, predict, predict_proba, expected_profit, score, to_dict]
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
