// SPDX-License-Identifier: UNLICENSED
pragma solidity ^0.8.28;

import {ProviderRegistry} from "./ProviderRegistry.sol";
import {Signed} from "./Signed.sol";

/// @title A job's life: posted, claimed, then settled, failed or reclaimed.
/// @notice A teaching implementation: no payments, no asks.
contract JobRegistry is Signed {
    enum State { Unknown, Open, Claimed, Settled, Ended }

    struct Order {
        bytes32 c;
        uint32 modelId;
        uint32 slaSecs;
        uint128 rateIn;
        uint128 rateOut;
        uint32 unitsIn;
        uint32 unitsOut;
        uint32 designated;
        uint64 expiresAt;
        bytes taskCid;
    }

    struct Job {
        address owner;
        uint64 expiresAt;
        uint32 modelId;
        uint32 slaSecs;
        uint32 unitsOut;
        uint32 designated;
        uint32 provider;
        uint64 claimedAt;
        State state;
    }

    int16 public constant SETTLE_REWARD = 5;
    int16 public constant PENALTY = -40;
    uint64 public constant FAIL_GRACE = 300;
    uint64 public constant MAX_OP_SKEW = 600;
    uint64 public constant MAX_EXPIRY = 86400;

    uint8 private constant CANCELLED = 2;
    uint8 private constant FAILED = 3;
    uint8 private constant RECLAIMED = 4;

    bytes32 private constant ORDER = keccak256(
        "Order(bytes32 c,uint32 modelId,uint32 slaSecs,uint128 rateIn,uint128 rateOut,"
        "uint32 unitsIn,uint32 unitsOut,uint32 designated,uint64 expiresAt)"
    );
    bytes32 private constant CLAIM = keccak256("Claim(bytes32 jobId,uint64 issuedAt)");
    bytes32 private constant SETTLE =
        keccak256("Settle(bytes32 jobId,uint32 completionTok,uint64 issuedAt)");
    bytes32 private constant FAIL = keccak256("Fail(bytes32 jobId,uint64 issuedAt)");
    bytes32 private constant CANCEL = keccak256("Cancel(bytes32 jobId,uint64 issuedAt)");

    ProviderRegistry public immutable providers;

    /// @notice Counted per JobRegistry, so a provider has its whole grant in each.
    mapping(uint32 providerId => uint32) public activeJobs;
    mapping(uint32 secs => bool) public slaAllowed;

    mapping(bytes32 jobId => Job) private jobs;

    event Posted(
        bytes32 indexed jobId,
        uint32 indexed modelId,
        uint32 indexed designated,
        address owner,
        uint64 expiresAt,
        uint32 slaSecs
    );
    event Claimed(bytes32 indexed jobId, uint32 indexed provider, uint64 claimedAt);
    event Settled(bytes32 indexed jobId, uint32 completionTok, bytes resultCid);
    event Ended(bytes32 indexed jobId, uint8 cause);

    error AlreadyExpired();
    error AtCapacity();
    error DuplicateJob();
    error EmptyResultCid();
    error EmptyTaskCid();
    error ExpiryTooFar();
    error InvalidOrderSignature();
    error ModelDisabled();
    error ModelNotAllowed();
    error NotCancellable();
    error NotClaimed();
    error NotDesignated();
    error NotListed();
    error NotOpen();
    error NotTheClaimant();
    error NotTheOwner();
    error SlaExpired();
    error SlaNotAllowed();
    error SlaNotExpired();
    error UnknownJob();
    error UnknownModel();
    error UnknownProvider();

    constructor(address registry, address curation_) Signed("VORQ Jobs", curation_) {
        providers = ProviderRegistry(registry);
        slaAllowed[1 hours] = true;
        slaAllowed[24 hours] = true;
    }

    function setSlaAllowed(uint32 secs, bool ok) external onlyCuration {
        slaAllowed[secs] = ok;
    }

    /// @notice Open a client's signed order to claims.
    function post(Order calldata order, address owner, bytes calldata orderSig) external {
        if (order.taskCid.length == 0) revert EmptyTaskCid();
        if (!slaAllowed[order.slaSecs]) revert SlaNotAllowed();
        if (order.expiresAt <= block.timestamp) revert AlreadyExpired();
        if (order.expiresAt > block.timestamp + MAX_EXPIRY) revert ExpiryTooFar();
        if (!providers.modelExists(order.modelId)) revert UnknownModel();
        if (!providers.modelEnabled(order.modelId)) revert ModelDisabled();
        if (!_signedBy(owner, _message(order), orderSig)) revert InvalidOrderSignature();
        bytes32 jobId = keccak256(abi.encodePacked(owner, order.c));
        Job storage job = jobs[jobId];
        if (job.state != State.Unknown) revert DuplicateJob();

        job.owner = owner;
        job.expiresAt = order.expiresAt;
        job.modelId = order.modelId;
        job.slaSecs = order.slaSecs;
        job.unitsOut = order.unitsOut;
        job.designated = order.designated;
        job.state = State.Open;

        emit Posted(jobId, job.modelId, job.designated, owner, job.expiresAt, job.slaSecs);
    }

    /// @notice Take a job. The first gate that is shut names the revert.
    function claim(bytes32 jobId, uint64 issuedAt, bytes calldata sig) external {
        Job storage job = jobs[jobId];
        if (job.state == State.Unknown) revert UnknownJob();
        if (job.state != State.Open || block.timestamp > job.expiresAt) revert NotOpen();
        _checkFresh(issuedAt);
        uint32 id = providers.idOf(_signer(abi.encode(CLAIM, jobId, issuedAt), sig));
        if (id == 0) revert UnknownProvider();
        if (!providers.isListed(id)) revert NotListed();
        if (!providers.modelAllowed(id, job.modelId)) revert ModelNotAllowed();
        if (job.designated != 0 && job.designated != id) revert NotDesignated();
        if (activeJobs[id] >= providers.effectiveCap(id)) revert AtCapacity();

        job.state = State.Claimed;
        job.provider = id;
        job.claimedAt = uint64(block.timestamp);
        activeJobs[id] += 1;

        emit Claimed(jobId, id, job.claimedAt);
    }

    /// @notice Deliver a result inside the SLA.
    function submitAndSettle(
        bytes32 jobId,
        uint32 completionTok,
        bytes calldata resultCid,
        uint64 issuedAt,
        bytes calldata sig
    ) external {
        Job storage job = _claimed(jobId);
        _checkClaimant(job, abi.encode(SETTLE, jobId, completionTok, issuedAt), sig);
        if (block.timestamp > job.claimedAt + job.slaSecs) revert SlaExpired();
        _checkFresh(issuedAt);
        if (resultCid.length == 0) revert EmptyResultCid();

        job.state = State.Settled;
        activeJobs[job.provider] -= 1;
        providers.applyReputationDelta(job.provider, SETTLE_REWARD);

        emit Settled(jobId, completionTok < job.unitsOut ? completionTok : job.unitsOut, resultCid);
    }

    /// @notice Hand a job back. Free inside the grace window, which runs from the claim.
    /// @dev A free fail and a late one emit the same Ended. Only ReputationChanged differs.
    function fail(bytes32 jobId, uint64 issuedAt, bytes calldata sig) external {
        Job storage job = _claimed(jobId);
        _checkClaimant(job, abi.encode(FAIL, jobId, issuedAt), sig);
        _checkFresh(issuedAt);

        job.state = State.Ended;
        activeJobs[job.provider] -= 1;
        if (block.timestamp > job.claimedAt + FAIL_GRACE) {
            providers.applyReputationDelta(job.provider, PENALTY);
        }

        emit Ended(jobId, FAILED);
    }

    /// @notice End an overdue job. Anyone may; until someone does, the job keeps its slot.
    function reclaim(bytes32 jobId) external {
        Job storage job = _claimed(jobId);
        if (block.timestamp <= job.claimedAt + job.slaSecs) revert SlaNotExpired();

        job.state = State.Ended;
        activeJobs[job.provider] -= 1;
        providers.applyReputationDelta(job.provider, PENALTY);

        emit Ended(jobId, RECLAIMED);
    }

    /// @notice The client withdraws an order that nobody has claimed.
    function cancel(bytes32 jobId, uint64 issuedAt, bytes calldata sig) external {
        Job storage job = jobs[jobId];
        _checkFresh(issuedAt);
        if (!_signedBy(job.owner, abi.encode(CANCEL, jobId, issuedAt), sig)) revert NotTheOwner();
        if (job.state == State.Claimed) revert NotCancellable();
        if (job.state != State.Open) return;

        job.state = State.Ended;

        emit Ended(jobId, CANCELLED);
    }

    function getJob(bytes32 jobId) external view returns (Job memory) {
        return jobs[jobId];
    }

    function _claimed(bytes32 jobId) private view returns (Job storage job) {
        job = jobs[jobId];
        if (job.state != State.Claimed) revert NotClaimed();
    }

    function _checkClaimant(Job storage job, bytes memory message, bytes calldata sig)
        private
        view
    {
        if (providers.idOf(_signer(message, sig)) != job.provider) revert NotTheClaimant();
    }

    function _checkFresh(uint256 issuedAt) private view {
        if (issuedAt + MAX_OP_SKEW < block.timestamp) revert StaleOp();
        if (issuedAt > block.timestamp + MAX_OP_SKEW) revert StaleOp();
    }

    function _signedBy(address who, bytes memory message, bytes calldata sig)
        private
        view
        returns (bool)
    {
        return who != address(0) && _signer(message, sig) == who;
    }

    /// @dev The task's CID is not signed. Two halves, because one encode overflows the stack.
    function _message(Order calldata o) private pure returns (bytes memory) {
        return bytes.concat(
            abi.encode(ORDER, o.c, o.modelId, o.slaSecs, o.rateIn),
            abi.encode(o.rateOut, o.unitsIn, o.unitsOut, o.designated, o.expiresAt)
        );
    }
}
