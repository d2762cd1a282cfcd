import pytest

from handrail import InputError
from handrail.extras import require


@pytest.mark.parametrize("module", ["no_such_module", "no_such_package.part", "json.no_such_part"])
def test_a_missing_extra_is_one_line_with_the_install_command(module):
    with pytest.raises(InputError) as caught:
        require("web", "json", module)
    assert str(caught.value).endswith('pip install ".[web]"')
    assert f"{module} is not installed" in str(caught.value)
    assert "\n" not in str(caught.value)
