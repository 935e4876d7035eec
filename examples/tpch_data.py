"""TPC-H data, generated on first use, and the 22 queries of the `tpch` folder.

The queries are written from the business questions of the TPC-H specification, by the Transaction Processing
Performance Council, in SQL that Polars and DataFusion run too. Nothing measured with them is an official TPC
result.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

QUERIES = {
    path.stem: path.read_text("utf-8") for path in sorted(Path(__file__).with_name("tpch").glob("*.sql"))
}


def tables(scale: float, root: Path | None = None) -> dict[str, Path]:
    """Each table's Parquet file, under `root` or else $PELTON_DATA."""
    root = root or Path(os.environ.get("PELTON_DATA", Path.home() / ".cache" / "pelton-data"))
    folder = root / f"tpch-{scale:g}"
    if not folder.exists():
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as staging:
            made = Path(staging) / "tables"
            tool = Path(sys.executable).with_name("tpcgen-cli")
            subprocess.run(
                [tool, "tpch", "parquet", "-s", f"{scale:g}", "-o", made], check=True, capture_output=True
            )
            try:
                made.rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another process has just made the same data.
                    raise
    return {path.stem: path for path in sorted(folder.glob("*.parquet"))}
