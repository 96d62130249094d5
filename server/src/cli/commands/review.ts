import type { Review } from '../../protocol/methods/grants';
import { plural } from '../../words/text';
import { exitCodes } from '../cli';
import { drill } from '../drill';
import { at } from '../format';
import { approverRequest } from '../login';
import { withBrokerOptions } from '../options';
import type { CommandGroup } from '../program';

export const reviewCommands: CommandGroup = (program, cli) => {
  program
    .subcommand('review', 'list tries after the end, unverified closures and unused scope')
    .option('--since <time>', 'a time with a zone, a date, or a duration back from now', '30d')
    .examples('curfew review --since 7d')
    .action(async ({ since }: { since: string }) => {
      const review = await approverRequest(cli, 'review/read', { since });
      const lines = reviewLines(review);
      cli.show(review, lines.length > 0 ? lines : 'Nothing needs a look.');
      const more = review.refused_requests_not_shown;
      if (more)
        cli.note(
          `Left out: ${plural(more, 'older refused request')}. See: curfew log --kind request_refused`,
        );
    });

  withBrokerOptions(program.command('drill'))
    .description('check live, on a non-production target, that expiry and revoking end access')
    .argument('<target>')
    .option('--action <action>', 'a harmless call (default: "GET /", or "true" over SSH)')
    .option('--for <duration>', 'how long the grant that expires lasts', '5s')
    .examples("curfew drill staging --action 'GET /health'")
    .action(async (target: string, options: { action?: string; for: string }) => {
      const checks = await drill(cli, target, { action: options.action, duration: options.for });
      const passed = checks.every((check) => check.passed);
      if (!passed) process.exitCode = exitCodes.failed;
      cli.show(
        { target, passed, checks },
        checks.map(
          (one) => `${one.passed ? 'passed' : 'FAILED'}  ${one.check}  ${one.grant}  ${one.message}`,
        ),
      );
    });
};

function reviewLines(review: Review): string[] {
  const sections = {
    'Closures that are not verified': review.unverified_closures.map(
      ({ grant, task }) => `${grant} (${task})`,
    ),
    'Runs that kept trying after the end': review.attempts_after_end.map(
      ({ grant, task, actor, attempts_after_end }) =>
        `${grant} (${task}): ${plural(attempts_after_end, 'call')} by ${actor}`,
    ),
    'Tokens that were used after their end': review.refused_tokens.map(
      ({ token, subject, token_end, attempts, last_at, via }) =>
        `${token} (${subject}, ${token_end}): ${plural(attempts, 'attempt')}, the last at ${at(last_at)}${via ? ` from ${via}` : ''}`,
    ),
    'Requests refused with nobody asked': review.refused_requests.map(
      ({ time, subject, task, reason, rules }) =>
        `${at(time)} ${subject} (${task}): ${reason}: ${rules.join('; ')}`,
    ),
    'Trackers that could not be read while a grant was active': review.tracker_outages.map(
      ({ tracker, key, grant, task, began_at, ended_at, problem }) =>
        `${at(began_at)} to ${ended_at ? at(ended_at) : 'now'}: ${key} in ${tracker}, for ${grant} (${task}). ${problem}`,
    ),
    'Tokens that several runs used at once': review.shared_tokens.map(
      ({ token, subject }) => `${token} (${subject})`,
    ),
    'Scope that was granted and never used': review.unused_scope.flatMap(({ grant, task, rules }) =>
      rules.map((rule) => `${grant} (${task}): ${rule}`),
    ),
  };
  return Object.entries(sections).flatMap(([heading, lines]) =>
    lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`)] : [],
  );
}
