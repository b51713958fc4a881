from underlearn.base.progress import part_of


def test_a_stage_reports_within_its_part_of_the_whole():
    seen = []
    second_half = part_of(seen.append, 0.5, 0.5)
    last_quarter = part_of(second_half, 0.5, 0.5)
    second_half(0)
    last_quarter(0.5)
    last_quarter(1)
    assert seen == [0.5, 0.875, 1]
