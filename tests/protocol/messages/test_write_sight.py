from hypothesis import given
from hypothesis import strategies as st

from touchline.core import records as rec
from touchline.core.landmarks import N_LANDMARKS
from touchline.protocol.messages.write_sight import SightWriter


@given(st.integers(-999_999, 999_999))
def test_numbers_are_written_as_the_official_server_prints_them(thousandths):
    percepts = rec.new_records(rec.PERCEPT, 1)
    percepts["flag_dist"] = percepts["line_dist"] = -1
    ball = percepts[0]["ball"]
    ball["form"], ball["dist"], ball["dir"], ball["dist_change"] = rec.FULL, 100.5, -180, thousandths / 1000
    see = SightWriter("A", "B").write(percepts, rec.new_records(rec.SIGHTING, N_LANDMARKS))
    assert see == b"(see 0 ((b) 100.5 -180 %g 0))" % (thousandths / 1000)
