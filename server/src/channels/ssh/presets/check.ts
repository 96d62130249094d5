import { invalid } from '../../../protocol/errors';
import type { Preset, PresetArguments, PresetCommand, PresetValue } from '../../../protocol/preset';
import { quoted } from '../../../core/rules/catalog';
import { flagsOf } from './reading';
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
    for (const list of lists) checkFlags(list, command.style);
    if (referencesAmong(command.phrases?.flat() ?? []).length > 0)
      throw invalid('A phrase cannot name a parameter.', 'Tie the parameter to an option or an operand.');
    return lists.flatMap(referencesIn);
  });
}

function checkFlags(list: PresetArguments, style: PresetCommand['style']): void {
  const entries = [
    ...(list.flags ?? []),
    ...Object.keys(list.options ?? {}),
    ...Object.keys(list.optional ?? {}),
  ];
  const names = entries.flatMap((entry) => entry.split(' '));
  for (const [index, name] of names.entries()) {
    const dashed = flagsOf(list).get(name)?.value
      ? /^([-+]\w|--\w[\w.-]*)$/
      : /^(-\w|\+\w+|-NUM|--\w[\w.-]*(=\S+)?)$/;
    const spelling = style === 'words' ? /^\S+$/ : dashed;
    if (!spelling.test(name))
      throw invalid(`${quoted(name)} is not a flag.`, 'Write spellings as "-n --lines".');
    if (names.indexOf(name) !== index) throw invalid(`${name} is listed twice.`);
  }
  const unknown = list.required?.find((name) => !names.includes(name));
  if (unknown) throw invalid(`${quoted(unknown)} is required, but is not listed beside that.`);
}

function referencesIn({ options = {}, optional = {}, operands }: PresetArguments): string[] {
  const values = [...Object.values(options), ...Object.values(optional)];
  return referencesAmong([...values, operands?.first ?? [], operands?.each ?? []]);
}

function referencesAmong(values: PresetValue[]): string[] {
  const choices = values.flatMap(choicesOf);
  const unknown = choices.find((choice) => choice.startsWith('<') && !kinds.has(choice));
  if (unknown) throw invalid(`${quoted(unknown)} is not a kind of value.`, 'Use <number>, <name> or <text>.');
  return choices.filter((choice) => choice.startsWith('$')).map((choice) => choice.slice(1));
}
