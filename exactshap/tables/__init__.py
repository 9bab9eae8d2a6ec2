"""Tables from files: delimited text, as programs and spreadsheets save it, and Parquet."""

from exactshap.tables.reading import read_table

__all__ = ["read_table"]
