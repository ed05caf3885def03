#pragma once

namespace oncely {

/// Discards every thread's buffered random bytes, and makes the ordered kinds start a new
/// millisecond with a new seed. The library does this by itself after `fork`, and whenever the
/// clock has moved on. Call it when a snapshot of a machine resumes, if the snapshot may have been
/// taken during a millisecond in which IDs were made.
void reseed() noexcept;

}  // namespace oncely
