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
