"""`python -m milift_fast` is `milift`, in the form that torchrun starts."""

from ._cli import main

if __name__ == "__main__":
    main(prog_name="milift")
