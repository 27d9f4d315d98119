import os

if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # this process and a row's share a GPU
    from benchmarks.engine import main

    main()
