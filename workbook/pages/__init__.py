"""Self-contained HTML pages: the book and the report."""
