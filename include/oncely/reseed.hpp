#pragma once

namespace oncely {

/// Discards every thread's buffered randomness, and has the ordered kinds start a new millisecond
/// with a new seed. That happens by itself after `fork`, and whenever the clock has moved on. Call
/// it when a snapshot resumes if the snapshot may have been taken in a millisecond that made IDs.
void reseed() noexcept;

}  // namespace oncely
