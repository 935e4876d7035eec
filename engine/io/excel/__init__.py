"""Workbooks, which python-calamine reads and XlsxWriter writes."""
