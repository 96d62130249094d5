import { channels } from '../../../server/src/channels';
import { channelOf } from '../../../server/src/core/channel';
import * as presetFile from '../../../server/src/core/documents/preset';
import * as rules from '../../../server/src/core/rules';
import { type Catalog, decide, parseRule, type Policy } from '../../../server/src/core/rules';
import type { Preset } from '../../../server/src/protocol/preset';
import type { Mark } from '../../../server/src/protocol/rule';
import type { Target } from '../../../server/src/protocol/target';

// These take the list of channels, which here is the product's.
export const builtInPresets = rules.builtInPresets(channels);
export const parseCall = (text: string, targets: Target[]) => rules.parseCall(text, targets, channels);
export const presetsFor = (target: Target, presets: Preset[]) => rules.presetsFor(target, presets, channels);
export const readPreset = (text: string) => presetFile.readPreset(text, channels);
export const checkPreset = (value: unknown) => presetFile.checkPreset(value, channels);
export const checkMark = (mark: Mark, target: Target) =>
  rules.patternOfMark(mark, target, channelOf(target, channels));

export function httpTarget(name: string, url: string, more: Partial<Target> = {}): Target {
  const { origin, pathname } = new URL(url);
  const base_path = pathname.replace(/\/$/, '');
  const endpoint = { channel: 'http' as const, origin, base_path, redirect_hosts: [], cookies: false };
  return { name, environment: 'production', production: true, marks: [], endpoint, ...more };
}

export function sshTarget(
  name: string,
  more: Partial<Target> = {},
  host = 'checkout-worker-03.internal',
): Target {
  const endpoint = { channel: 'ssh' as const, user: 'deploy', host, port: 22, host_keys: [], jumps: [] };
  return { name, environment: 'production', production: true, marks: [], endpoint, ...more };
}

export function catalogOf(targets: Target[], presets: Preset[] = []): Catalog {
  return {
    channels,
    target: (name) => targets.find((target) => target.name === name),
    targets: () => targets,
    preset: (name) => [...builtInPresets, ...presets].find((preset) => preset.name === name),
  };
}

export const ops = httpTarget('ops', 'https://ops.example.internal');
export const worker = sshTarget('worker');
export const catalog = catalogOf([ops, worker]);

/** A rule that starts with `?` asks. */
export function rulesOf(texts: string[], within = catalog) {
  return texts.map((text) =>
    parseRule({ text: text.replace(/^\?/, ''), mode: text.startsWith('?') ? 'ask' : 'allow' }, within),
  );
}

/** Loosely typed, so that a test can read the fields of either verdict. `action.stdin` has the input's bytes. */
export function judge(rules: string[], call: string | ReturnType<typeof parseCall>, within = catalog) {
  const parsed = typeof call === 'string' ? parseCall(call, within.targets()) : call;
  const decision = decide(rulesOf(rules, within), parsed, within) as Record<
    string,
    ReturnType<typeof JSON.parse>
  >;
  if (decision.action?.input) decision.action = { ...decision.action, stdin: decision.action.input.start };
  return decision;
}

export function marked(target: Target, marks: Record<string, Target['marks'][number]['as']>) {
  return catalogOf([{ ...target, marks: Object.entries(marks).map(([action, as]) => ({ action, as })) }]);
}

export function policyOf(kept: string[], dropped: string[], within = catalog): Policy {
  const asking = dropped.map((text) => text.replace(/^\??/, '?'));
  return { catalog: within, rules: rulesOf(kept, within), dropped: rulesOf(asking, within) };
}
