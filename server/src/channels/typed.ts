/**
 * The channels that the SDK has types for. This is apart from the list in index.ts, so that the published type
 * declarations reach no matcher or sender. It holds no code, and a channel works without a line here.
 */
export type TypedChannel = typeof import('./http/schema').schema | typeof import('./ssh/schema').schema;
