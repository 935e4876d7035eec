"""The SQLAlchemy dialect `pelton://`. Column types that SQLAlchemy lacks are in `types`."""
