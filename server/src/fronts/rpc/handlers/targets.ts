import { credentialName } from '../../../core/targets/registry';
import { ruleProblems } from '../../../core/grants/rule-problems';
import { withShell } from '../../../core/targets/shell';
import { formatDuration, parseDuration } from '../../../words/time';
import { CurfewError, invalid } from '../../../protocol/errors';
import { limits } from '../../../protocol/limits';
import type { credentialMethods, targetMethods } from '../../../protocol/methods/targets';
import { readPreset } from '../../../core/documents/preset';
import type { Handlers } from '../../../features/feature';
import type { BrokerParts } from '../broker-parts';

export function targetHandlers({
  state,
  recorder,
  targets,
  changes,
}: BrokerParts): Handlers<typeof targetMethods & ReturnType<typeof credentialMethods>> {
  const { registry, grants, settings } = state;

  /** Runs a change, and names the grants that it ended. */
  async function ending<T extends object>(change: () => Promise<T>) {
    const before = grants.open();
    const result = await change();
    const ended = before.filter(
      ({ end }) => end?.source === 'target_changed' || end?.source === 'preset_changed',
    );
    return { ...result, ended_grants: ended.map(({ id }) => id) };
  }

  return {
    'target/list': () => ({ targets: registry.targets().map((target) => registry.view(target)) }),
    'target/add': (spec, { person }) => ending(() => targets.add(person, spec)),
    'target/remove': ({ name }, { person }) => ending(() => targets.remove(person, name).then(() => ({}))),
    'target/test': async (spec, { person }) => ({ message: await targets.test(person, spec) }),
    'target/mark': async (spec, { person }) => registry.view(await targets.mark(person, spec)),
    'target/shell': ({ name, shell }, { person }) =>
      ending(async () => {
        const changed = await targets.amend(person, name, (target) => withShell(target, shell, state));
        return { target: registry.view(changed) };
      }),

    'credential/list': () => ({
      credentials: registry.credentials().map(({ target, subject, kinds }) => ({
        name: credentialName({ target, subject }),
        target,
        subject,
        kinds,
      })),
    }),
    'credential/set': (spec, { person }) => targets.setCredential(person, spec),
    'credential/remove': (spec, { person }) => targets.removeCredential(person, spec),

    'rule/check': ({ rules }) => ({ problems: ruleProblems(rules, registry) }),

    'preset/list': () => ({ presets: registry.presets() }),
    'preset/add': ({ text }, { person: by }) =>
      ending(async () => {
        const definition = readPreset(text, registry.channels);
        const { name } = definition;
        if (registry.preset(name) && !registry.isCustom(name)) {
          throw invalid(`${name} is a built-in preset.`, 'Give yours another name.');
        }
        await recorder.record({ kind: 'preset_saved', by, preset: name, definition });
        return { name };
      }),
    'preset/remove': ({ name }, { person: by }) =>
      ending(async () => {
        if (!registry.isCustom(name)) {
          throw new CurfewError(
            'not_found',
            `No approver has added a preset named ${name}.`,
            'See: curfew preset list',
          );
        }
        await recorder.record({ kind: 'preset_removed', by, preset: name }, { reserved: true });
        return {};
      }),

    'settings/set': ({ max_grant, lapse }, { person: by }) =>
      changes.take(async () => {
        const max_grant_ms = max_grant === undefined ? settings.maxGrantMs : parseDuration(max_grant);
        const lapse_ms = lapse === undefined ? settings.lapseMs : parseLapse(lapse);
        const reserved = max_grant_ms < settings.maxGrantMs && lapse_ms <= settings.lapseMs;
        if ((max_grant ?? lapse) !== undefined)
          await recorder.record({ kind: 'settings_changed', by, max_grant_ms, lapse_ms }, { reserved });
        return { max_grant: formatDuration(settings.maxGrantMs), lapse: formatDuration(settings.lapseMs) };
      }),
  };
}

function parseLapse(text: string): number {
  const ms = parseDuration(text);
  const { least, most } = limits.lapseMs;
  if (ms >= least && ms <= most) return ms;
  throw invalid(
    `A request cannot wait for ${formatDuration(ms)}.`,
    `Give a lapse from ${formatDuration(least)} to ${formatDuration(most)}.`,
  );
}
