/**
 * How @triage's programs reach what a narrower built-in preset names. Where that preset asks or was dropped, these
 * must not get past it: `kubectl get pods -n shop -A` reads the namespace `billing`, and so does `helm list -A`.
 */
import type { Preset, PresetCommand } from '../../../protocol/preset';
import { oncePer, remembered } from '../../../core/rules/lookup';
import type { BoundPreset } from '../../preset-settings';
import { dockerRead } from './docker';
import { hostHealth, kernelFiles } from './host';
import { kubectlRead } from './kubectl';
import type { Reading } from './reading';
import { journalRead, systemdRead } from './systemd';
import { helm, isClusterWide, kubectl, kubectlRaw } from './triage/kubectl';
import { programs } from './triage/programs';
import { bareSystemctl, journalctl, systemctl } from './triage/systemd';
import { textTools } from './triage/text';
import { GivenTexts } from './values';

/** The names that a command gives for each of the preset's parameters. With none, it may reach any. */
type Names = Record<string, string[]>;

interface Spelling {
  /** The entries of @triage that the command is read with. */
  commands: PresetCommand[];
  /** False if the command reads nothing of the preset's sort. */
  names: (reading: Reading) => Names | false;
}

const entriesFor = (...names: string[]) => programs.filter(({ program }) => names.includes(program));

function inCluster(reading: Reading): Names {
  return {
    namespace: reading.has('-A') ? [] : reading.valuesOf('-n', '--namespace'),
    context: reading.valuesOf('--context', '--kube-context'),
  };
}

function readsNamespace({ verbName, operandTexts }: Reading): boolean {
  if (/^(logs|events|top po)/.test(verbName)) return true;
  // A word that starts with a slash is the value of `--raw`.
  const objects = operandTexts.filter(
    (text, at) => (at === 0 || text.includes('/')) && !text.startsWith('/'),
  );
  const kinds = objects.flatMap((text) => text.split(',')).map((object) => object.replace(/\/.*/s, ''));
  return /^(get|describe|wait|rollout)/.test(verbName) && !kinds.every(isClusterWide);
}

/** True for a process's number, a path, a slice, and a pattern that may match the slices that services are in. */
function mayBeAnyUnit(text: string): boolean {
  const start = /^[^*?[]*(?=[*?[])/.exec(text)?.[0];
  if (start !== undefined) return 'system'.startsWith(start) || /^system[.-]/.test(start);
  return /^(\d+|0[xob][\da-f]+)$|^\/|\.slice$/i.test(text);
}

const units = (texts: string[]): Names => ({ unit: texts.some(mayBeAnyUnit) ? [] : texts });

const showsLogLines = (reading: Reading) =>
  reading.verbName === 'status' && Number(reading.valuesOf('-n', '--lines').at(-1)) !== 0;

/** Hex digits may be any container's id, and a Compose service may have any name for its containers. */
function containers({ command, verbName, operandTexts }: Reading): Names | false {
  const verb = verbName.replace(/^container /, '');
  if (/^(logs|inspect|top|port|diff|stats)$/.test(verb) && command.program === 'docker') {
    const names = /^(top|port)$/.test(verb) ? operandTexts.slice(0, 1) : operandTexts;
    return { container: names.some((name) => /^[\da-f]+$|\//.test(name)) ? [] : names };
  }
  return (
    /^(compose |service )?(logs|top|port|stats|ps|ls|list|images|info|events)$|^(system|image l)/.test(
      verb,
    ) && {}
  );
}

const hostPrograms = (hostHealth.commands ?? []).map(({ program }) => program);

const spellings = new Map<Preset, Spelling[]>([
  [
    kubectlRead,
    [
      { commands: [kubectl], names: (it) => readsNamespace(it) && inCluster(it) },
      { commands: [helm], names: (it) => it.verbName !== '' && inCluster(it) },
      {
        commands: [kubectlRaw],
        names: (it) =>
          it.valuesOf('--raw').some((path) => /\/(namespaces|pods|proxy)\b/.test(path)) && {
            ...inCluster(it),
            namespace: [],
          },
      },
    ],
  ],
  [
    journalRead,
    [
      {
        commands: [journalctl],
        // After a `+`, other matches begin.
        names: (it) => units(it.operandTexts.includes('+') ? [] : it.valuesOf('-u', '--unit', '--user-unit')),
      },
      { commands: [systemctl], names: (it) => showsLogLines(it) && units(it.operandTexts) },
    ],
  ],
  [
    systemdRead,
    [
      {
        commands: [systemctl],
        names: ({ verbName, operandTexts }) =>
          verbName !== '' && units(/^list-(?!dependencies)/.test(verbName) ? [] : operandTexts),
      },
      {
        commands: [bareSystemctl],
        names: ({ operandTexts }) => operandTexts.length === 0 && {},
      },
    ],
  ],
  [dockerRead, [{ commands: entriesFor('docker', 'docker-compose'), names: containers }]],
  [
    hostHealth,
    [
      { commands: entriesFor(...hostPrograms), names: () => ({}) },
      {
        commands: textTools,
        names: (it) => it.operandTexts.some((path) => kernelFiles.includes(path)) && {},
      },
    ],
  ],
]);

/** Worked out once for each command, however many rules name the preset. */
const knownNames = oncePer((_reading: Reading) => new Map<Spelling, GivenTexts[] | undefined>());

function givenNames(spelling: Spelling, reading: Reading): GivenTexts[] | undefined {
  return remembered(knownNames(reading), spelling, () => {
    const names = spelling.names(reading);
    if (!names) return undefined;
    return Object.entries(names).flatMap(([name, texts]) =>
      texts.length > 0 ? new GivenTexts(`$${name}`, texts) : [],
    );
  });
}

/** `read` reads the command with one of @triage's entries, and gives nothing if that is for another program. */
export function mayReadTheSame(
  bound: BoundPreset,
  read: (command: PresetCommand) => Reading | undefined,
): boolean {
  return (spellings.get(bound.preset) ?? []).some((spelling) =>
    spelling.commands.some((command) => {
      const reading = read(command);
      return reading && givenNames(spelling, reading)?.every((texts) => texts.mayReach(bound, false));
    }),
  );
}
