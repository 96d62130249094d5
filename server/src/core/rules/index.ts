// What needs the YAML parser is in grant-file/ and presets/read.ts, so that the broker can load it late.
export { parseCall, type ParsedCall } from './call';
export type { Catalog } from './catalog';
export { decide } from './decide';
export type { Decision, Permission, Refusal } from './decision';
export { describeInSteps, describePolicy, describeRule } from './describe';
export type { Facts } from './facts';
export { parseHttpCall } from '../../channels/http/rules/call';
export { checkMark, checkRule } from './marks';
export { decideByPolicy, type Policy } from './policy';
export { builtInPresets, underMatcher } from '../../channels/ssh/presets';
export { checkPreset, presetsFor } from './presets/check';
export { redact, redactionVersion } from './redact';
export { parseRule, tryParseRule, type Rule } from './rule';
export { sampleCall } from './sample';
export { parseSshCall } from '../../channels/ssh/rules/call';
