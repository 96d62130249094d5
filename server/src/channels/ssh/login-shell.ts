/**
 * sshd hands a command to the account's login shell, which may be tcsh, fish or zsh. Rules and cards read it as
 * bash does, and the others differ: in tcsh, `echo hi 2>&1` writes a file named 1. So a command is wrapped in a
 * line that they all read alike, which hands it to bash, or to sh where there is no bash.
 */
import type { SshAction } from './schema';

/** Linux passes the login shell no longer argument than this. */
export const mostLineBytes = 128 * 1024 - 1;

/**
 * A wrapper prints this byte just before the command starts. Without it, the line went to something that
 * is no shell, such as a forced command or a router, whatever exit code that gave.
 */
export const startByte = 0o36;
const printStartByte = String.raw`printf "\036"`;

/** BSD's csh stops at `$0`, so it must not get that far. */
const isBash = 'test "$SHELL" != /bin/csh && test "$0" = bash -o "$0" = rbash';

/** Characters that some shell acts on even between quotes. cmd and PowerShell count too. */
const special = String.raw`'"\x60\\!$%&;<>^|\u2018-\u201e\p{C}`;

const bareWord = String.raw`[\w@+:,./-][\w@%+=:,./-]*`;
const quotedWord = `'[^${special}]*'|"[^${special}]*"`;
const programAndArguments = new RegExp(
  String.raw`^([\w./][\w+./-]*)(?: (?:${bareWord}|${quotedWord}))*$`,
  'u',
);

/** One program, whatever its quoted arguments hold. */
const loneProgram = /^([\w./][\w+./-]*) (?:[\w@%+=:,./ -]|'[^']*'|"[^"\\$`]*")*$/;

/** Words that run other commands, change the shell, or hide a standard program, in one shell and not in all. */
const shellWords = new Set(
  `. alias and argparse autoload begin bg bind bindkey block break breaksw builtin bye case cd chdir command complete
   continue coproc declare dirs disown do done elif else emulate end endif endsw esac eval exec exit export fc fg fi float
   for foreach function functions getopts glob goto hash hup if integer jobs let limit local login logout mapfile
   newgrp nice nocorrect noglob nohup not onintr or popd print printenv pushd r read readarray readonly repeat
   return sched select set setenv setopt shift shopt source suspend switch then time trap type typeset ulimit umask
   unalias unlimit unset unsetenv unsetopt until wait where which while zmodload`.split(/\s+/),
);

/** The line to send. One program with plain arguments is not wrapped, since a forced command may look for it in a list. */
export function lineFor({ command, asWritten }: SshAction): { line: string; wrapped: boolean } {
  const wrapped = !asWritten && !isReadAlike(command);
  return { line: wrapped ? wrap(withoutNullglob(command)) : command, wrapped };
}

function isReadAlike(command: string): boolean {
  const [, program] = programAndArguments.exec(command) ?? [];
  // Each shell's echo has its own options.
  return program !== undefined && !shellWords.has(program) && !/^echo ['"]?-/.test(command);
}

/** If a startup file sets nullglob, a glob with no match leaves no word, and `grep -r key` searches the home folder. */
function withoutNullglob(command: string): string {
  // Double quotes are not skipped, since a `"$(…)"` may hold a glob. A lone program has neither.
  const hasGlob = !loneProgram.test(command) && /[*?[]/.test(command.replace(/'[^']*'|\\./g, ''));
  return hasGlob ? `\${BASH_VERSION+shopt -u nullglob}; ${command}` : command;
}

function wrap(command: string): string {
  const escaped = escapeForPrintf(command);
  const startBash = `${printStartByte}; exec "$(command -v bash || echo /bin/sh)" -c "$(printf %b "$0")"`;
  const handOver = `exec /bin/sh -c '${startBash}' '${escaped}'`;
  // A bash login runs the command itself, so a restricted one, which refuses `exec`, applies its restrictions.
  // The outer `eval` keeps other shells from parsing this half.
  const runInPlace = `eval '${printStartByte}; eval "$(printf %b "${escapeForPrintf(execIfAlone(command))}")"'`;
  const either = `${isBash} || ${handOver}; ${runInPlace}`;
  return Buffer.byteLength(either) <= mostLineBytes ? either : handOver;
}

/**
 * `bash -c` gives way to a lone program, and `eval` does not. The shell that stayed would have the arguments in its own
 * command line, so `pgrep -f` would find it, and `pkill -f` end it.
 */
function execIfAlone(command: string): string {
  const [, program] = loneProgram.exec(command) ?? [];
  if (program === undefined || shellWords.has(program)) return command;
  return `$([[ $- != *r* && $(type -t ${program}) = file ]] && echo exec) ${command}`;
}

/** Leaves no special character, so a host that misreads the wrapper runs no part of the command. `printf %b` undoes it. */
function escapeForPrintf(command: string): string {
  const octal = (byte: number) => `\\0${byte.toString(8).padStart(3, '0')}`;
  // `$(…)` drops a last newline, which may end a line that a backslash continues. A comment keeps it.
  return command
    .replace(/\n$/, '\n\n#')
    .replace(new RegExp(`[${special}]`, 'gu'), (character) =>
      Array.from(Buffer.from(character), octal).join(''),
    );
}
