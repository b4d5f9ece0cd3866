/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * pfq-omatic puts this before each source file of a driver. It renames symbols
 * for the linker and nothing else, so it needs no kernel header, disturbs no
 * macro, and also catches the calls inside the kernel's inline functions.
 *
 * The word after each line is the call's part in the report.
 */
#pragma redefine_extname napi_gro_receive pfq_napi_gro_receive /* receive */
#pragma redefine_extname gro_receive_skb pfq_gro_receive_skb /* receive */
#pragma redefine_extname napi_gro_frags pfq_napi_gro_frags /* receive */
#pragma redefine_extname netif_receive_skb pfq_netif_receive_skb /* receive */
#pragma redefine_extname netif_receive_skb_list pfq_netif_receive_skb_list /* receive */
#pragma redefine_extname napi_build_skb pfq_napi_build_skb /* allocate */
#pragma redefine_extname build_skb pfq_build_skb /* allocate */
#pragma redefine_extname napi_alloc_skb pfq_napi_alloc_skb /* allocate */
#pragma redefine_extname __napi_alloc_skb pfq___napi_alloc_skb /* allocate */
#pragma redefine_extname __netdev_alloc_skb pfq___netdev_alloc_skb /* allocate */
#pragma redefine_extname eth_type_trans pfq_eth_type_trans /* classify */
#pragma redefine_extname napi_consume_skb pfq_napi_consume_skb /* free */
#pragma redefine_extname dev_kfree_skb_any_reason pfq_dev_kfree_skb_any_reason /* free */
#pragma redefine_extname __dev_kfree_skb_any pfq___dev_kfree_skb_any /* free */
#pragma redefine_extname netif_napi_add pfq_netif_napi_add /* poll */
#pragma redefine_extname netif_napi_add_weight pfq_netif_napi_add_weight /* poll */
#pragma redefine_extname netif_napi_add_weight_locked pfq_netif_napi_add_weight_locked /* poll */
#pragma redefine_extname napi_complete_done pfq_napi_complete_done /* poll */
#pragma redefine_extname __netif_napi_del pfq___netif_napi_del /* poll */
#pragma redefine_extname __netif_napi_del_locked pfq___netif_napi_del_locked /* poll */
#pragma redefine_extname free_netdev pfq_free_netdev /* poll */
