"""`python -m bayesbook` is the `bayesbook` command."""

from bayesbook.cli import main

if __name__ == "__main__":
    main(prog_name="bayesbook")
