"""Makes web3 name a contract's error, where it would show four bytes of hex."""

from functools import cache
from typing import Any

from web3 import Web3
from web3.exceptions import ContractCustomError
from web3.middleware import Web3Middleware

from vorq_lab.network import reverts

_BY_SELECTOR = {Web3.keccak(text=f"{name}()")[:4].to_0x_hex(): name for name in reverts.BY_NAME}


@cache
def _error_class(name: str) -> type[ContractCustomError]:
    """Return a class that a program can catch as the lab's revert, or as web3's own error."""
    revert = reverts.BY_NAME[name]
    members = {"__doc__": revert.__doc__, "__init__": ContractCustomError.__init__}
    return type(name, (revert, ContractCustomError), members)


class _NamedReverts(Web3Middleware):
    def response_processor(self, method: Any, response: Any) -> Any:
        data = response.get("error", {}).get("data")
        if isinstance(data, str) and data in _BY_SELECTOR:
            raise _error_class(_BY_SELECTOR[data])(data, data=data)
        return response


def naming_reverts(w3: Web3) -> Web3:
    if "named reverts" not in w3.middleware_onion:
        w3.middleware_onion.add(_NamedReverts, "named reverts")
    return w3
