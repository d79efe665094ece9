site_name: milift_fast
strict: true
use_directory_urls: false

theme:
  name: readthedocs
  highlightjs: false

extra_css: [tables.css]

nav:
  - index.md
  - tutorial.md
  - Tasks:
      - discounts.md
      - doses.md
      - loop.md
      - reasons.md
      - offers.md
      - designs.md
      - effects.md
      - checks.md
      - estimator.md
      - learners.md
      - metrics.md
      - decisions.md
      - serving.md
      - mailing.md
      - loss.md
      - scale.md
      - gpu.md
      - migrating.md
      - troubleshooting.md
  - Reference:
      - cli.md
      - api.md
      - files.md
      - datasets.md
      - formats.md
      - methods.md
      - results.md
      - performance.md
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
              [fit, objective, predict, predict_proba, expected_profit, score, to_dict,
               permutation_importance, to_frame, verdict, verdicts]
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
