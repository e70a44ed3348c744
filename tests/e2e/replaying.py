"""Steps that the replay tests of every transport share."""


def record(hangar, world, seed, *job):
    """Returns the trace's path and the run's result."""
    trace = hangar.folder / f"{world}-{seed}.hangar"
    return trace, hangar("run", "--on", world, "--seed", seed, "--record", trace, *job)


def assert_replays(hangar, trace, recorded, worlds, program=None):
    """In each world it ends as recorded, and with the program it prints the same too."""
    for world in worlds:
        for options in [[]] + ([["--program", program]] if program else []):
            replay = hangar("replay", "--on", world, "--seed", 12345, *options, trace)
            replay.expect(recorded.status)
            assert replay.json["world"] == world
            assert replay.json["digest"] == recorded.json["digest"]
            assert replay.stdout == (recorded.stdout if options else "")
