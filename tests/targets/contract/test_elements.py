from tests.targets.contract.elements import ElementsContract


class TestElements(ElementsContract):
    """On each subject."""
