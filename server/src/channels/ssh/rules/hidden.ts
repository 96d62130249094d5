/**
 * Commands whose words do not show what they run, so that a mark could miss it. The catch-all leaves these out beside a
 * `never` mark. The lists cannot be complete: a person still reads each command that the catch-all takes.
 */
import type { Finding } from '../../../core/rules/matcher';
import type { Step } from '../../shell-words';
import { isRead } from '../presets';
import type { SshCall } from './call';
import { significant } from './pattern';
import { launches, programOf } from './resemble';

/** Each runs code, or builds commands, from its arguments or its input. A version may follow the name. */
const interpreters = new Set(
  `. alias ash at awk bash batch bun csh dash deno ed eval ex expect fish gawk gdb irb ksh lua luajit mawk nawk node
   nodejs nvim parallel perl php pwsh pypy python rbash ruby screen script sed sg sh source ssh su tclsh tcsh tmux trap vi
   vim watch xargs zsh`.split(/\s+/),
);

const isInterpreter = (word: string) =>
  interpreters.has(programOf(word).replace(/(?<=[a-z])[\d.]{1,8}$/, ''));

export function hiddenFromMarks(call: SshCall, findings: Finding[]): string | undefined {
  if (call.asWritten) return 'words that Curfew cannot read';
  if (call.hasExpanded) return 'a variable, a loop or a pattern';
  const hidden = call.steps.map((step, at) => {
    if (findings[at]?.covered) return undefined;
    return call.parts[at]?.readsStdin ? 'input from the agent' : hiddenIn(step);
  });
  return call.obstacle ?? hidden.find(Boolean);
}

function hiddenIn(step: Step): string | undefined {
  if (isRead(step)) return undefined;
  const { words, variables, joint } = step;
  const [variable] = significant(variables);
  if (variable) return `the variable ${variable[0]}`;
  const [program = '', ...rest] = words;
  // As an argument, a dot is a folder.
  const programs = launches(words) ? [program, ...rest.filter((word) => word !== '.')] : [program];
  const interpreter = programs.find(isInterpreter);
  if (interpreter) return `a script for ${programOf(interpreter)}`;
  if (!launches(words)) return undefined;
  // `sudo -s`, `env -S` and `flock -c` hand their arguments or their input to a shell.
  if (joint === '|') return `a pipe into ${programOf(program)}`;
  const isCode = rest.some((word) => /[\s$`\\*?[{;&|<>]|^[A-Z_]+=/.test(word));
  return isCode ? `shell text or a variable for ${programOf(program)}` : undefined;
}
