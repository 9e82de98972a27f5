// SPDX-License-Identifier: UNLICENSED
pragma solidity ^0.8.28;

import {Signed} from "./Signed.sol";

/// @title Who the providers are, and how many jobs each may hold.
/// @notice A teaching implementation: no identity keys, no attestation.
contract ProviderRegistry is Signed {
    struct Provider {
        address operator;
        uint16 reputation;
        uint32 ceiling;
        uint32 requested;
        bool listed;
        bool allowAllModels;
        uint64 lastRequestAt;
        uint32[] allowedModels;
    }

    uint16 public constant MIN_REPUTATION = 100;
    uint16 public constant MAX_REPUTATION = 1000;
    uint64 public constant MAX_REQUEST_LEAD = 3600;

    bytes32 private constant REQUEST = keccak256("RequestCapacity(uint32 n,uint64 issuedAt)");

    mapping(address operator => uint32) public idOf;
    mapping(uint32 modelId => bool) public modelEnabled;
    mapping(address registry => bool) public isJobRegistry;

    mapping(uint32 id => Provider) private providers;
    uint32 private providerCount;
    uint32 private modelCount;

    event ProviderRegistered(uint32 indexed providerId, address operator);
    event OperatorChanged(uint32 indexed providerId, address operator);
    event ListedChanged(uint32 indexed providerId, bool listed);
    event CapacityChanged(uint32 indexed providerId, uint32 ceiling, uint32 requested);
    event ReputationChanged(uint32 indexed providerId, uint16 milli);
    event AllowedModelsChanged(uint32 indexed providerId, bool allowAll, uint32[] modelIds);
    event ModelRegistered(uint32 indexed modelId, string name);
    event ModelEnabledChanged(uint32 indexed modelId, bool enabled);
    event JobRegistryAuthorized(address indexed registry, bool authorized);

    error DuplicateOperator();
    error NotAProvider();
    error NotJobRegistry();
    error UnknownModel();
    error UnknownProviderId();
    error ZeroOperator();

    constructor(address curation_) Signed("VORQ Providers", curation_) {}

    /// @notice Onboard a provider. It has requested nothing yet, so its grant is 1.
    function register(address operator, uint32 capacityCeiling, bool listed, uint16 reputation)
        external
        onlyCuration
        returns (uint32 id)
    {
        id = ++providerCount;
        _bindOperator(id, operator);
        Provider storage p = providers[id];
        p.ceiling = capacityCeiling;
        p.listed = listed;
        p.allowAllModels = true;

        emit ProviderRegistered(id, operator);
        emit ListedChanged(id, listed);
        emit CapacityChanged(id, capacityCeiling, 0);
        _writeReputation(id, int32(uint32(reputation)));
    }

    /// @notice Rotate a provider's key. Its jobs belong to its id, so the new key settles them.
    function setOperator(uint32 id, address operator) external onlyCuration {
        address previous = _provider(id).operator;

        _bindOperator(id, operator);
        delete idOf[previous];

        emit OperatorChanged(id, operator);
    }

    /// @notice Unlisting stops new claims. Jobs already held stay, and can still be settled.
    function setListed(uint32 id, bool listed) external onlyCuration {
        _provider(id).listed = listed;
        emit ListedChanged(id, listed);
    }

    /// @notice A ceiling of 0 does not stop a provider: its grant never falls below 1.
    function setCapacityCeiling(uint32 id, uint32 ceiling) external onlyCuration {
        Provider storage p = _provider(id);
        p.ceiling = ceiling;
        emit CapacityChanged(id, ceiling, p.requested);
    }

    /// @notice Overwrite whatever the provider has earned.
    function setReputation(uint32 id, uint16 milli) external onlyCuration {
        _writeReputation(id, int32(uint32(milli)));
    }

    /// @notice The new list replaces the last one. It does not add to it.
    function setAllowedModels(uint32 id, uint32[] calldata modelIds, bool allowAll)
        external
        onlyCuration
    {
        Provider storage p = _provider(id);
        p.allowedModels = modelIds;
        p.allowAllModels = allowAll;
        emit AllowedModelsChanged(id, allowAll, modelIds);
    }

    function registerModel(string calldata name) external onlyCuration returns (uint32 modelId) {
        modelId = ++modelCount;
        modelEnabled[modelId] = true;
        emit ModelRegistered(modelId, name);
    }

    function setModelEnabled(uint32 modelId, bool enabled) external onlyCuration {
        if (!modelExists(modelId)) revert UnknownModel();

        modelEnabled[modelId] = enabled;
        emit ModelEnabledChanged(modelId, enabled);
    }

    /// @notice Let a JobRegistry move reputation. Any number may be authorised at once.
    /// @dev Revoking one that still has claimed jobs strands them until it is authorised again.
    function setJobRegistry(address registry, bool authorized) external onlyCuration {
        isJobRegistry[registry] = authorized;
        emit JobRegistryAuthorized(registry, authorized);
    }

    /// @notice A provider asks for `n` slots. It signs; anyone may send the transaction.
    function requestCapacity(uint32 n, uint64 issuedAt, bytes calldata sig) external {
        uint32 id = idOf[_signer(abi.encode(REQUEST, n, issuedAt), sig)];
        if (id == 0) revert NotAProvider();
        Provider storage p = providers[id];
        // Each request must be newer than the last, so nobody can replay an old one.
        if (issuedAt <= p.lastRequestAt) revert StaleOp();
        if (issuedAt > block.timestamp + MAX_REQUEST_LEAD) revert StaleOp();

        p.lastRequestAt = issuedAt;
        p.requested = n;

        emit CapacityChanged(id, p.ceiling, n);
    }

    /// @notice How a job's outcome reaches reputation.
    function applyReputationDelta(uint32 id, int16 delta) external {
        if (!isJobRegistry[msg.sender]) revert NotJobRegistry();

        _writeReputation(id, int32(uint32(_provider(id).reputation)) + delta);
    }

    /// @notice The grant: how many jobs the provider may hold at once.
    function effectiveCap(uint32 id) external view returns (uint32) {
        Provider storage p = _provider(id);
        uint256 allowance = p.requested < p.ceiling ? p.requested : p.ceiling;
        uint256 grant = p.reputation * allowance / MAX_REPUTATION; // Rounds down.

        return grant < 1 ? 1 : uint32(grant);
    }

    function operatorOf(uint32 id) external view returns (address) {
        return _provider(id).operator;
    }

    function isListed(uint32 id) external view returns (bool) {
        return _provider(id).listed;
    }

    function reputationOf(uint32 id) external view returns (uint16) {
        return _provider(id).reputation;
    }

    function modelAllowed(uint32 id, uint32 modelId) external view returns (bool) {
        Provider storage p = _provider(id);
        if (p.allowAllModels) return true;
        for (uint256 i = 0; i < p.allowedModels.length; i++) {
            if (p.allowedModels[i] == modelId) return true;
        }
        return false;
    }

    function modelExists(uint32 modelId) public view returns (bool) {
        return modelId != 0 && modelId <= modelCount;
    }

    /// @dev Emits even when the clamp leaves the value as it was.
    function _writeReputation(uint32 id, int32 wanted) private {
        uint32 milli = wanted < 0 ? 0 : uint32(wanted);
        if (milli < MIN_REPUTATION) milli = MIN_REPUTATION;
        if (milli > MAX_REPUTATION) milli = MAX_REPUTATION;

        _provider(id).reputation = uint16(milli);
        emit ReputationChanged(id, uint16(milli));
    }

    function _bindOperator(uint32 id, address operator) private {
        if (operator == address(0)) revert ZeroOperator();
        if (idOf[operator] != 0) revert DuplicateOperator();

        idOf[operator] = id;
        providers[id].operator = operator;
    }

    function _provider(uint32 id) private view returns (Provider storage p) {
        p = providers[id];
        if (p.operator == address(0)) revert UnknownProviderId();
    }
}
