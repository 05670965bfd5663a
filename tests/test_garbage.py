import gc

import pytest

from mtls_hf.garbage import collector_paused


@pytest.mark.parametrize("was_running", [True, False])
def test_the_collector_is_left_as_it_was_even_after_an_error(was_running):
    (gc.enable if was_running else gc.disable)()
    try:
        with pytest.raises(KeyError), collector_paused():
            assert not gc.isenabled()
            raise KeyError
        assert gc.isenabled() == was_running
    finally:
        gc.enable()
