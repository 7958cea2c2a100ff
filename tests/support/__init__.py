"""What the tests share: clients of every kind, and readers of what the services expose."""

import pytest

pytest.register_assert_rewrite("tests.support.inbox", "tests.support.observe", "tests.support.pica")
