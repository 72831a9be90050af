"""The part of iobound that runs in the user's Python. Importing it does not import PyTorch."""
