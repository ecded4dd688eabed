import warnings

from bayesbook.analytic.threads import in_background


def test_results_keep_their_order_and_no_thread_leaves_warnings_off():
    def work(number):
        warnings.simplefilter("ignore")  # as two overlapping `catch_warnings` can
        return number**2

    before = [*warnings.filters]
    with in_background(work, range(50)) as results:
        assert [*results] == [number**2 for number in range(50)]
    assert warnings.filters == before
