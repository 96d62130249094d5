import type { Context } from '../../core/state';
import { newId } from '../../platform/ids';
import type { Vault } from '../../store/vault/vault';
import type { BrokerProcess, WsSettings } from './broker-process';

const secretPrefix = 'ws-tls/';

/** Keeps the WebSocket listener as the ledger says. It is off until an approver turns it on. */
export class WebSocketSwitch {
  url: string | undefined;
  /** Keeps the listener off while the ledger has yet to say so. */
  private wasTurnedOff = false;

  constructor(private readonly parts: Context & { vault: Vault; host: BrokerProcess }) {}

  /** A port that has been taken meanwhile must not keep the broker from starting. */
  async resume(): Promise<void> {
    const { state, vault, host, report } = this.parts;
    const ws = this.wasTurnedOff ? undefined : state.settings.ws;
    const tls =
      ws?.tls === undefined ? undefined : (JSON.parse(vault.get(ws.tls) ?? '{}') as WsSettings['tls']);
    this.url = (await host.listenWs(ws && { ...ws, tls }).catch(report))?.url;
  }

  /** Listens first, so that only what works is recorded, and with the port that it got. */
  async turnOn(by: string, settings: WsSettings): Promise<string> {
    const { vault, host, recorder } = this.parts;
    const url = (await host.listenWs(settings))?.url ?? '';
    try {
      const tls = settings.tls && secretPrefix + newId('s');
      if (tls) await vault.put(tls, JSON.stringify(settings.tls));
      const port = settings.port || Number(new URL(url).port);
      await recorder.record({ kind: 'ws_changed', by, listener: { host: settings.host, port, tls } });
    } catch (error) {
      await this.resume();
      throw error;
    } finally {
      await this.dropOldKeys();
    }
    this.wasTurnedOff = false;
    return (this.url = url);
  }

  async turnOff(by: string): Promise<void> {
    this.wasTurnedOff = true;
    await this.parts.host.listenWs(undefined);
    this.url = undefined;
    await this.parts.recorder.record({ kind: 'ws_changed', by }, { reserved: true });
    await this.dropOldKeys();
  }

  /** A key that cannot be removed goes at the next change. A ledger with a fault may not name the current one. */
  private async dropOldKeys(): Promise<void> {
    const { vault, state, ledger, report } = this.parts;
    if (ledger.fault) return;
    for (const name of vault.names()) {
      if (name.startsWith(secretPrefix) && name !== state.settings.ws?.tls)
        await vault.remove(name).catch(report);
    }
  }
}
