import { invalid } from '../../../protocol/errors';
import type { Preset, PresetArguments } from '../../../protocol/preset';
import { quoted } from '../../../core/rules/catalog';
import { flagsOf } from './match';
import { kinds } from './kinds';
import { choicesOf } from './values';

/** Throws unless each command is well formed. Returns the names of the parameters that they use. */
export function checkCommands({ commands = [] }: Preset): string[] {
  return commands.flatMap((command) => {
    if (!/^[\w./+-]+$/.test(command.program) || command.program === 'sudo') {
      throw invalid(
        `${quoted(command.program)} cannot be a preset's program.`,
        'Name one program, without sudo.',
      );
    }
    const lists = [command, ...(command.verbs ?? [])];
    for (const list of lists) checkFlags(list);
    return lists.flatMap(referencesIn);
  });
}

function checkFlags(list: PresetArguments): void {
  const names = [...(list.flags ?? []), ...Object.keys(list.options ?? {})].flatMap((entry) =>
    entry.split(' '),
  );
  for (const [index, name] of names.entries()) {
    const spelling = flagsOf(list).get(name)?.value
      ? /^(-\w|--\w[\w.-]*)$/
      : /^(-\w|-NUM|--\w[\w.-]*(=\S+)?)$/;
    if (!spelling.test(name))
      throw invalid(`${quoted(name)} is not a flag.`, 'Write spellings as "-n --lines".');
    if (names.indexOf(name) !== index) throw invalid(`${name} is listed twice.`);
  }
  const unknown = list.required?.find((name) => !names.includes(name));
  if (unknown) throw invalid(`${quoted(unknown)} is required, but is not listed beside that.`);
}

function referencesIn({ options = {}, operands }: PresetArguments): string[] {
  const choices = [...Object.values(options), operands?.first ?? [], operands?.each ?? []].flatMap(choicesOf);
  const unknown = choices.find((choice) => choice.startsWith('<') && !kinds.has(choice));
  if (unknown) throw invalid(`${quoted(unknown)} is not a kind of value.`, 'Use <number>, <name> or <text>.');
  return choices.filter((choice) => choice.startsWith('$')).map((choice) => choice.slice(1));
}
