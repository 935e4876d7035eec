"""Stored databases: folders of Delta Lake tables, with the definitions that Delta has no place for."""
