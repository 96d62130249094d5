import type { Clock } from '../../platform/clock';
import type { CallProblem, OutputStream, Source } from '../../core/output';
import type { Sending, Sent } from '../../core/sender';
import { isInMemory } from '../../core/input';
import { InputFeed, scrubbedStart } from '../input-feed';
import { signForAws } from './aws';
import { hasSecrets } from './credential';
import { Exchange, type Exchanged, type ResponseHeaders } from './exchange';
import { cancelled, Failure, problemOf, scrubbed } from './failure';
import { userAgent, withKeys } from './request';
import {
  codingsIn,
  compressionOf,
  isByteRange,
  isListed,
  locationOf,
  querySecrets,
  redirectOf,
  saysText,
  shownHeaders,
  shownLocation,
  signaturesIn,
} from './response';
import { checkSendable } from './sendable';
import type { HttpAccess } from './access';
import type { HttpAction, HttpEndpoint } from './schema';

const timedOut = new Failure('timeout', 'The call reached its time limit.');

/** What one request needs. A connection test has these, and no grant. */
type Outgoing = Omit<Sending<HttpEndpoint, HttpAction>, 'credential' | 'grant' | 'log'>;

/** One call, from adding the credential to saying how it ended. */
export class OutgoingCall {
  private readonly exchange: Exchange;
  /** Secrets beyond the credential's: cookies, and signatures. */
  private readonly secrets: string[] = [];
  private feed: InputFeed | undefined;
  private hasKeys = false;
  private head: Pick<Sent, 'status' | 'headers' | 'redirect'> = {};

  constructor(
    private readonly sending: Outgoing,
    private readonly access: HttpAccess,
    private readonly clock: Clock,
  ) {
    this.exchange = new Exchange({
      maySend: () => sending.maySend(),
      receive: (status, headers, source) => this.receive(status, headers, source),
    });
  }

  async run(): Promise<Sent> {
    const { signal, timeoutMs, redirectTo } = this.sending;
    const cancel = () => this.exchange.stop(cancelled);
    const cancelTimer = this.clock.after(timeoutMs, () => this.exchange.stop(timedOut));
    signal.addEventListener('abort', cancel);
    try {
      if (signal.aborted) cancel();
      else if (redirectTo) this.follow(redirectTo);
      else this.start().catch((error: unknown) => this.exchange.stop(error));
      const sent = this.result(await this.exchange.done);
      return this.feed?.qualify(sent) ?? sent;
    } finally {
      cancelTimer();
      signal.removeEventListener('abort', cancel);
    }
  }

  private async start(): Promise<void> {
    const { action, endpoint, subjectToken } = this.sending;
    const { access } = this;
    checkSendable(action, endpoint, access.credential, { subjectToken, now: this.clock.now() });
    const keys = await access.keys.current(subjectToken);
    this.hasKeys = true;
    const cookie = endpoint.cookies ? await access.cookieFor(action) : '';
    if (cookie) this.secrets.push(...(access.cookies?.secrets ?? []));
    const request = withKeys(action, keys, cookie);
    const { input } = action;
    const aws = keys.find((each) => each.aws)?.aws;
    if (aws) {
      const signed = signForAws(request, input?.sha256, new URL(endpoint.origin).host, aws, this.clock.now());
      request.headers.push(...signed.headers);
      this.secrets.push(signed.signature);
    }
    if (!input || isInMemory(input)) request.body = input?.start;
    else {
      this.feed = new InputFeed(input);
      request.body = this.feed.pieces();
      request.headers.push(['content-length', String(input.size)]);
    }
    if (this.exchange.isOpen) this.exchange.start(access.connections.to(endpoint.origin), request);
  }

  private follow(url: URL): void {
    const { endpoint } = this.sending;
    if (!isListed(url, endpoint)) {
      this.exchange.stop(new Failure('invalid_request', 'The target does not list that redirect host.'));
      return;
    }
    this.secrets.push(...signaturesIn(url));
    const request = { method: 'GET', path: url.pathname + url.search, headers: [userAgent] };
    this.exchange.start(this.access.anonymous.to(url.origin), request);
  }

  private receive(status: number, headers: ResponseHeaders, source: Source): OutputStream {
    const { action, endpoint, redirectTo, output } = this.sending;
    const { access } = this;
    const setCookies = [headers['set-cookie'] ?? []].flat();
    this.secrets.push(...access.issuedCookies.note(setCookies), ...(access.cookies?.secrets ?? []));
    if (!redirectTo) access.cookies?.accept(setCookies, action.url);
    if (!redirectTo && status === 401) access.keys.expire();

    const location = locationOf(headers, redirectTo?.href ?? action.url, access.credential);
    const scrubber = access.scrubberWith([...this.secrets, ...querySecrets(location, endpoint)]);
    const shown = shownHeaders(headers, action.method, scrubber);
    this.head = { status, headers: shown };
    if (location) {
      // Not `scrubber`, to which this very URL's query is a secret.
      const ofCall = access.scrubberWith(this.secrets);
      shown.location = shownLocation(location, endpoint, ofCall);
      this.head.redirect = redirectOf(status, location, endpoint, ofCall);
    }
    if (hasSecrets(endpoint, access.credential) && !redirectTo && isByteRange(status, headers)) {
      throw new Failure(
        'encoding',
        'The body is withheld: a byte range could hold a piece of the credential.',
      );
    }
    const stop = (problem: CallProblem) => this.exchange.stop(Failure.of(problem));
    const compression = compressionOf(status, headers, () => this.asksForCompression(), stop);
    const text = saysText(shown['content-type']) ? 'declared' : undefined;
    output.begin({ status, headers: shown, mayBeReplaced: this.head.redirect !== undefined });
    return output.open('body', { scrubber, source, text, compression });
  }

  private asksForCompression(): boolean {
    const { action, redirectTo } = this.sending;
    const accepted = action.headers.filter(([name]) => /^accept-encoding$/i.test(name));
    return !redirectTo && codingsIn(...accepted.map(([, value]) => value)).length > 0;
  }

  /** Nothing, if the credential could not be read: it could not be scrubbed either. */
  private captured(): Pick<Sent, 'request' | 'input'> {
    const { keepInput, action, redirectTo } = this.sending;
    if (!keepInput || !(this.hasKeys || redirectTo)) return {};
    const scrubber = this.access.scrubberWith(this.secrets);
    // The query of a redirect to another host may be signed.
    const lines = redirectTo
      ? [`GET ${redirectTo.origin}${redirectTo.pathname}`]
      : [`${action.method} ${action.url}`, ...action.headers.map((header) => header.join(': '))];
    const input = action.input && scrubbedStart(action.input, scrubber);
    return { request: scrubber.text(lines.join('\n')), ...(input && { input }) };
  }

  private result({ sent, error }: Exchanged): Sent {
    const { head } = this;
    const seen = { sent, ...head, ...this.captured() };
    if (!error) return { outcome: (head.status ?? 0) < 400 ? 'ok' : 'remote_error', ...seen };
    const problem = scrubbed(problemOf(error), this.access.scrubberWith(this.secrets));
    const outcome = outcomeOf(error, sent, head.status !== undefined);
    if (outcome === 'unknown')
      problem.hint ??= 'The request may have taken effect. Check before sending it again.';
    const interrupted = sent && problem.class !== 'encoding';
    return { outcome, ...seen, error: problem, ...(interrupted && { remote: 'may_still_run' }) };
  }
}

function outcomeOf(error: unknown, sent: boolean, answered: boolean): Sent['outcome'] {
  if (error === cancelled) return 'cancelled';
  if (answered) return 'partial';
  if (error === timedOut) return 'timeout';
  return sent ? 'unknown' : 'transport_error';
}
