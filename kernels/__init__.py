"""What runs natively: functions, aggregates, hash tables, decoders, and their compiler."""
