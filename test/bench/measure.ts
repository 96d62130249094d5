/** Clocks, statistics and what Linux says of a process. */
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

/** One call, which throws unless it succeeded. */
export type Work = () => Promise<unknown>;

export async function timed(work: Work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function quantile(samples: number[], fraction: number) {
  return [...samples].sort((a, b) => a - b)[
    Math.min(samples.length - 1, Math.floor(samples.length * fraction))
  ];
}

export const median = (samples: number[]) => quantile(samples, 0.5);

/**
 * Takes turns of `turn` samples each, starting each round with the next contestant, so that a slow
 * spell of the machine falls on all alike. The first `warmUp` rounds are left out.
 */
export async function interleave<Name extends string>(
  contestants: Partial<Record<Name, () => Promise<number>>>,
  { rounds, warmUp, turn = 1 }: { rounds: number; warmUp: number; turn?: number },
) {
  const order = (Object.keys(contestants) as Name[]).filter((name) => contestants[name]);
  const samples: Partial<Record<Name, number[]>> = {};
  for (let round = -warmUp; round < rounds; round++) {
    order.push(order.shift()!);
    for (const name of order) {
      for (let count = 0; count < turn; count++) {
        const sample = await contestants[name]!();
        if (round >= 0) (samples[name] ??= []).push(sample);
      }
    }
  }
  return samples;
}

/** Calls a second, with `inFlight` calls under way for `ms`. */
export async function throughput(work: Work, inFlight: number, ms: number) {
  const start = performance.now();
  let done = 0;
  const worker = async () => {
    for (; performance.now() - start < ms; done++) await work();
  };
  await Promise.all(Array.from({ length: inFlight }, worker));
  return (done * 1000) / (performance.now() - start);
}

/** Resident memory now and at its peak, in MB of 1,000,000 bytes. */
export function memoryOf(pid: number) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const read = (name: string) => (Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)![1]) * 1024) / 1e6;
  return { now: read('VmRSS'), peak: read('VmHWM') };
}

/** User and system time of all its threads, in steps of 10 ms. */
export function cpuMsOf(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)!.split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

export function diskMbOf(folder: string) {
  return (parseInt(execFileSync('du', ['-sk', folder], { encoding: 'utf8' })) * 1024) / 1e6;
}

export const runNode = (words: string[], env: NodeJS.ProcessEnv) => run(process.execPath, words, env);

/** Runs a program to its end, and throws if it fails. */
export async function run(program: string, words: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(program, words, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  if (code !== 0) throw new Error(`${program} ${words.join(' ')} failed:\n${stdout}${stderr}`);
  return { stdout, stderr };
}
