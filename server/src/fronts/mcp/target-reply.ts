/** What an agent reads of targets and their presets. */
import type { TargetView } from '../../protocol/target';
import { settingsHelp } from '../../words/preset';
import { lines, list, type ToolReply, replyBytes, sizeOf, thoseThatFit } from './reply';

/** What presets get of a reply, however many targets there are. */
const presetBytes = 4500;

/** A `search` that starts with `@` is for presets. */
export function targetsReply(all: TargetView[], search = '', offset?: number): ToolReply {
  const sought = search.toLowerCase();
  if (sought.startsWith('@')) return presetsReply(all, sought.slice(1), offset);
  const targets = all.filter(({ name, address, environment }) =>
    `${name} ${address} ${environment}`.toLowerCase().includes(sought),
  );
  const hint = all.length === 0 ? 'Ask the person to add a target. An agent cannot.' : undefined;
  const status = lines({ outcome: 'ok', targets: targets.length, hint });
  const entries = targets.map((target) => targetEntry(target, targets.length === 1 ? 3000 : 500));
  const room = replyBytes - sizeOf(status);
  const spare = room - sizeOf(entries.join('')) - 200;
  const legend = offset ? '' : legendOf(targets, targets.length === 1 ? spare : Math.max(spare, presetBytes));
  const more = 'Narrow the list with search, or give next_offset as offset.';
  return { text: status + list(entries, room - sizeOf(legend), { offset, hint: more }) + legend };
}

function presetsOf(targets: TargetView[]) {
  return [...new Map(targets.flatMap(({ presets }) => presets.map((each) => [each.name, each]))).values()];
}

const presetEntry = ({ usage, summary }: TargetView['presets'][number]) =>
  lines({ preset: `${usage} — ${summary}` }, Infinity);

/** If there is no room for what each preset covers, it says how each is written. */
function legendOf(targets: TargetView[], bytes: number): string {
  const presets = presetsOf(targets);
  if (presets.length === 0) return '';
  const whole = `\n${presets.map(presetEntry).join('')}${lines({ settings: settingsHelp })}`;
  if (sizeOf(whole) <= bytes) return whole;
  const more = lines({ more: 'Search for @ to read of every preset in full, or for @NAME.' });
  const usages = presets.map(({ usage }) => lines({ preset: usage }, Infinity));
  return `\n${thoseThatFit(usages, bytes - sizeOf(more) - 1).join('')}${more}`;
}

function presetsReply(targets: TargetView[], sought: string, offset?: number): ToolReply {
  const presets = presetsOf(targets).filter(({ name }) => name.includes(sought));
  const status = lines({ outcome: 'ok', presets: presets.length });
  const hint = 'For the rest, give next_offset as offset.';
  return { text: status + list(presets.map(presetEntry), replyBytes - sizeOf(status), { offset, hint }) };
}

const noPosixShell =
  'not POSIX. Each rule is one exact command, sent as written, with no wildcard or preset.';

/** Its marks and its presets' names each get `listBytes`. */
function targetEntry(target: TargetView, listBytes: number): string {
  const { name, channel, address, environment, account, no_posix_shell, presets, marks } = target;
  const joined = (items: string[], between: string) => {
    const shown = thoseThatFit(
      items.map((item) => item + between),
      listBytes,
    );
    const rest = items.length - shown.length;
    return (rest > 0 ? `${shown.join('')}[… ${rest} more …]` : items.join(between)) || undefined;
  };
  const marked = (kind: string) =>
    joined(
      marks.flatMap(({ as, action }) => (as === kind ? action : [])),
      '; ',
    );
  const fields = {
    ...{ target: name, tool: channel, address, environment, account },
    presets: joined(
      presets.map((preset) => `@${preset.name}`),
      ' ',
    ),
    shell: no_posix_shell && noPosixShell,
    never: marked('never'),
    always_ask: marked('always-ask'),
  };
  return `\n${lines(fields, Infinity)}`;
}
