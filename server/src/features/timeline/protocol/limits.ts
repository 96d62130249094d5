/** The broker and the page both hold to these. The page must not load the schemas, so they stand apart. */
export const timelineLimits = {
  lanes: 50,
  /** In one filter's list. */
  grants: 1000,
  /** Records, by one Reveal. */
  revealed: 10_000,
} as const;

/** What was read before one of these may be gone. An erasure is announced first, and is over only when its pass is. */
export const erasingKinds = ['erasure', 'earlier_erasure', 'retention_ran'];
