"""What reading a whole Parquet column chunk in one call gains over the general decoder."""

from unittest.mock import patch

from .common import QUERIES, connect, median_ratios


class WholeChunks:
    timeout = 900

    def track_share_of_the_general_time(self) -> float:
        """Over all of TPC-H. One worker runs in this process, where the shortcut can be turned off."""
        with connect(workers=1, fusion="always") as db:

            def with_shortcut() -> None:
                for query in QUERIES.values():
                    db.sql(query).to_arrow_table()

            def without() -> None:
                with patch("pelton.io.parquet.group.whole_chunk", lambda *_: None):
                    with_shortcut()

            return median_ratios(with_shortcut, [without], runs=7)[0]

    track_share_of_the_general_time.unit = "ratio"
