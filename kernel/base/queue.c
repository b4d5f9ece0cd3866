// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/queue.h"

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/vmalloc.h>

#include "base/ring.h"
#include "compat/compat.h"

/*
 * Writing to a file's pages behind its file system's back would corrupt it. A pin holds
 * all of a transparent huge page, so all of it is charged; hugetlb has a pool of its own.
 */
static int inspect_pages(struct pfq_queue *queue, const struct file *payer, long nr_pages,
			 struct pfq_error *err)
{
	u64 held = 0;
	long i;

	queue->page_size = U64_MAX;
	for (i = 0; i < nr_pages; i++) {
		struct folio *folio = page_folio(queue->pages[i]);

		if (!folio_test_hugetlb(folio) && !folio_test_swapbacked(folio))
			return pfq_refuse(err, -EINVAL,
					  "the queue's memory belongs to a file; use anonymous, shmem or hugetlb memory");
		queue->page_size = min_t(u64, queue->page_size, folio_size(folio));
		if (folio_test_hugetlb(folio))
			held += PAGE_SIZE;
		else if (!i || folio != page_folio(queue->pages[i - 1]))
			held += folio_size(folio);
	}
	return pfq_charge(&queue->charge, payer, max(held, queue->size), err);
}

static bool is_contiguous(struct page *const *pages, long count)
{
	long i;

	for (i = 1; i < count; i++)
		if (page_to_pfn(pages[i]) != page_to_pfn(pages[0]) + i)
			return false;
	return true;
}

/*
 * vmap() makes only small pages, and a module has no other way to map pages that it was given.
 * But the direct map has each huge page already. Without memory for the list, writes are slower.
 */
static u8 **list_huge_pages(const struct pfq_queue *queue)
{
	const long each = PFQ_HUGE_PAGE / PAGE_SIZE, nr_pages = queue->size >> PAGE_SHIFT;
	u8 **list;
	long i;

	if (queue->page_size < PFQ_HUGE_PAGE)
		return NULL;
	list = kmalloc_array(DIV_ROUND_UP(nr_pages, each), sizeof(*list), GFP_KERNEL_ACCOUNT);
	for (i = 0; list && i < nr_pages; i += each) {
		/* A process can map the parts of a huge page in any order. */
		if (is_contiguous(queue->pages + i, min(each, nr_pages - i)))
			list[i / each] = page_address(queue->pages[i]);
		else
			list[i / each] = queue->memory + i * PAGE_SIZE;
	}
	return list;
}

static int map_pages(struct pfq_queue *queue, const struct file *payer, u64 address,
		     struct pfq_error *err)
{
	long nr_pages = queue->size >> PAGE_SHIFT, pinned;
	int ret;

	queue->pages = kvmalloc_array(nr_pages, sizeof(*queue->pages), GFP_KERNEL_ACCOUNT);
	if (!queue->pages)
		return -ENOMEM;

	pinned = pin_user_pages_fast(address, nr_pages, FOLL_WRITE | FOLL_LONGTERM, queue->pages);
	if (pinned != nr_pages) {
		ret = pfq_refuse(err, pinned < 0 ? pinned : -EFAULT,
				 "cannot pin the queue's memory; all of it must be mapped, writable and available");
		goto err_unpin;
	}
	ret = inspect_pages(queue, payer, nr_pages, err);
	if (ret)
		goto err_unpin;
	queue->memory = vmap(queue->pages, nr_pages, VM_MAP, PAGE_KERNEL);
	if (queue->memory)
		return 0;
	ret = -ENOMEM;

err_unpin:
	if (pinned > 0)
		unpin_user_pages(queue->pages, pinned);
	kvfree(queue->pages);
	return ret;
}

static int check_range(u64 address, u64 size, struct pfq_error *err)
{
	if (size < PFQ_MIN_QUEUE_SIZE || size > PFQ_MAX_QUEUE_SIZE)
		return pfq_refuse(err, -EINVAL,
				  "a queue of %llu bytes is impossible; choose from 64 KiB to 2 GiB",
				  size);
	if (!PAGE_ALIGNED(address) || !PAGE_ALIGNED(size))
		return pfq_refuse(err, -EINVAL,
				  "the queue's address and size must be multiples of %lu",
				  PAGE_SIZE);
	return 0;
}

struct pfq_queue *pfq_queue_pin(const struct file *file, u64 address, u64 size,
				struct pfq_error *err)
{
	int ret = check_range(address, size, err);
	struct pfq_queue *queue;

	if (ret)
		return ERR_PTR(ret);
	queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	if (!queue)
		return ERR_PTR(-ENOMEM);
	queue->size = size;
	ret = pfq_charge(&queue->charge, file, size, err);
	if (ret)
		goto err_free;
	ret = map_pages(queue, file, address, err);
	if (ret)
		goto err_uncharge;

	queue->huge_pages = list_huge_pages(queue);
	queue->mm = current->mm;
	mmgrab(queue->mm);
	atomic64_add(size >> PAGE_SHIFT, &queue->mm->pinned_vm);
	return queue;

err_uncharge:
	pfq_uncharge(&queue->charge);
err_free:
	kfree(queue);
	return ERR_PTR(ret);
}

void pfq_queue_unpin(struct pfq_queue *queue)
{
	atomic64_sub(queue->size >> PAGE_SHIFT, &queue->mm->pinned_vm);
	mmdrop(queue->mm);
	kfree(queue->huge_pages);
	vunmap(queue->memory);
	unpin_user_pages_dirty_lock(queue->pages, queue->size >> PAGE_SHIFT, true);
	kvfree(queue->pages);
	pfq_uncharge(&queue->charge);
	kfree(queue);
}
