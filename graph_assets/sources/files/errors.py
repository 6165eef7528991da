"""The error of a file that cannot be read as its mapping says."""


class Unreadable(Exception):
    """What is wrong with a file, and how to mend it. The source adds the file's name."""
