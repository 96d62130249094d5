import type { Surroundings } from '../../protocol/credential';
import type { TestLog } from '../../core/sender';
import { addressOfHop } from './destination';
import type { HopConfig } from './config';
import { SshFailure } from './failure';
import { type Evidence, type Pins, pinShown, pinUnseen, vouchedFor } from './host-trust';
import type { Found } from './identities';
import { lookUpHost } from './known-hosts';
import type { LoginChain } from './login-chain';
import type { SshHop } from './schema';
import type { UnknownHostKey } from '../../protocol/target';

/** Connects along a route for as far as hosts answer. A later hop is pinned only if a fingerprint or known_hosts gives its key. */
export class RouteSurvey {
  private outage?: SshFailure;

  constructor(
    private readonly chain: LoginChain,
    private given: string[],
    private readonly surroundings: Surroundings,
    private readonly log: TestLog,
  ) {}

  async pin(config: HopConfig, { last }: { last: boolean }): Promise<SshHop | UnknownHostKey> {
    const { name, user, host, port } = config;
    const evidence: Evidence = {
      known: await lookUpHost(config, this.surroundings),
      given: this.given,
      last,
    };
    const hopWith = (pins: Pins): SshHop => ({
      user,
      host,
      port,
      ...pins,
      ...(name !== host && { alias: name }),
    });
    const host_key_types = evidence.known.keys.map(({ type }) => type);
    const shown = await this.ifUp(() =>
      this.chain.probe(hopWith({ host_keys: vouchedFor(evidence), host_key_types })),
    );
    if (shown instanceof SshFailure) {
      const pins = pinUnseen(evidence);
      if (!pins) throw shown;
      this.given = this.given.filter((key) => !pins.host_keys.includes(key));
      return hopWith(pins);
    }
    const pins = pinShown(shown, evidence);
    if (!pins) return { host, port, ...shown };
    this.given = this.given.filter((key) => key !== shown.fingerprint);
    return hopWith(pins);
  }

  /** Logs in. If that is refused, a key that was passed over is the likely reason. */
  async enter(hop: SshHop, found?: Found): Promise<void> {
    if (!this.outage) await this.log.login(addressOfHop(hop));
    try {
      await this.ifUp(() => this.chain.extend(hop));
    } catch (error) {
      throw error instanceof SshFailure && error.kind === 'auth' ? (found?.passedOver ?? error) : error;
    }
    if (this.outage && found?.passedOver && found.identities.length === 0) throw found.passedOver;
  }

  private async ifUp<T>(step: () => Promise<T>): Promise<T | SshFailure> {
    try {
      return this.outage ?? (await step());
    } catch (error) {
      if (error instanceof SshFailure && error.unreachable) return (this.outage = error);
      throw error;
    }
  }
}
