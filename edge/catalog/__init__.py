"""The SQLite catalog, and the tables that every feature shares. A feature's own SQL is in its folder."""
