"""Runs a plan's stages as tasks of a Dask cluster. Nothing else imports Dask."""
