"""Links and merges, as Python shows them."""

from cortexel import ManualClock, Runtime


def test_a_hit_says_which_memory_brought_it_back() -> None:
    clock = ManualClock(1_780_000_000.0)
    with Runtime.in_memory(clock=clock) as runtime:
        crash, fix = runtime.deposit("The pyro sim crashes"), runtime.deposit("Raise substeps")
        runtime.signal_attention({crash: 0.3, fix: 0.3})
        clock.advance(86_400)
        direct, associate = runtime.query("pyro")
        assert direct.explanation and "association" not in direct.explanation
        assert associate.explanation and associate.explanation["association"]["via"] == crash


def test_the_sleep_report_lists_merges() -> None:
    with Runtime.in_memory(clock=ManualClock(1_780_000_000.0)) as runtime:
        first, again = runtime.deposit("Deliver in ACEScg"), runtime.deposit("deliver in ACEScg.")
        assert runtime.run_sleep_pass().merged == [{"id": again, "into": first}]
        assert [memory.merged_into for memory in runtime.memories()] == [None, first]
        assert [hit.id for hit in runtime.query("ACEScg")] == [first]
        runtime.restore(again)
        assert len(runtime.query("ACEScg")) == len(runtime) == 2


def test_the_same_words_under_other_tags_stay_apart() -> None:
    with Runtime.in_memory(clock=ManualClock(1_780_000_000.0)) as runtime:
        one, other = (runtime.deposit("Status: in progress", tags=[it]) for it in ["sh1", "sh2"])
        assert runtime.run_sleep_pass().merged == []
        runtime.update(one, "Status: final")
        assert [hit.id for hit in runtime.query("status", tags=["sh2"])] == [other]


def test_an_undo_restores_the_whole_group() -> None:
    with Runtime.in_memory(clock=ManualClock(1_780_000_000.0)) as runtime:
        group = [runtime.deposit("Deliver in ACEScg") for _ in range(3)]
        runtime.run_sleep_pass()
        before = [memory.to_dict() for memory in runtime.memories()]
        for named in group:
            runtime.call("forget", {"trace_id": named})
            assert runtime.query("ACEScg") == []
            runtime.call("forget", {"trace_id": named, "undo": True})
            assert [memory.to_dict() for memory in runtime.memories()] == before
        runtime.update(group[1], "Deliver in sRGB")
        runtime.restore(group[1])
        assert [memory.to_dict() for memory in runtime.memories()[:3]] == before
