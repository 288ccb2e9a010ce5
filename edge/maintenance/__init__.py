"""Looking after a home folder: `backup`, `restore` and `doctor`."""
