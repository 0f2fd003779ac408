"""`python -m stampmill`."""

from stampmill.cli import main

if __name__ == "__main__":
    main()
