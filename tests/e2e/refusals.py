"""What bad input gets: one line that names the cause, and no result."""


def refused(result, *phrases, status=2):
    [line] = result.expect(status).stderr.splitlines()
    assert result.stdout == "" and result.json is None
    for phrase in phrases:
        assert phrase in line
