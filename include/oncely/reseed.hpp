#pragma once

namespace oncely {

/// Call this when a VM or container resumes from a snapshot, before making any UUID, ULID or KSUID.
/// It discards every thread's buffered randomness, and the ordered kinds start a new millisecond
/// with a new seed. It is not needed after `fork`.
void reseed() noexcept;

}  // namespace oncely
