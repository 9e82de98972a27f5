// SPDX-License-Identifier: UNLICENSED
pragma solidity ^0.8.28;

import {ECDSA} from "@openzeppelin/contracts/utils/cryptography/ECDSA.sol";
import {EIP712} from "@openzeppelin/contracts/utils/cryptography/EIP712.sol";

/// @title Who may act: curation by sending a transaction, everyone else by signing a message.
abstract contract Signed is EIP712 {
    address public immutable curation;

    error NotCuration();
    error StaleOp();

    modifier onlyCuration() {
        if (msg.sender != curation) revert NotCuration();
        _;
    }

    constructor(string memory domain, address curation_) EIP712(domain, "2") {
        curation = curation_;
    }

    /// @dev A malformed signature gives the zero address, which is nobody's.
    function _signer(bytes memory message, bytes calldata sig) internal view returns (address who) {
        (who,,) = ECDSA.tryRecover(_hashTypedDataV4(keccak256(message)), sig);
    }
}
